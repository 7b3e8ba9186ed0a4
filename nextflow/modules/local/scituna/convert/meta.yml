name: scituna_convert
description: Convert single-cell data from one file format to another
keywords:
  - single-cell
  - conversion
  - formats
tools:
  - scituna-bridge:
      description: Removes batch effects from single-cell data and returns corrected gene expression
      doi: no DOI available
      licence:
        - MIT
      identifier: ''
input:
  - - meta:
        type: map
        description: Groovy map with an id, such as `[ id:'pbmc' ]`
    - source:
        type: file
        description: A file or folder in any format that scituna-bridge reads
        ontologies: []
  - extension:
      type: string
      description: The extension that chooses the format to write, such as h5ad, zarr or rds
output:
  converted:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.${extension}':
          type: file
          description: The converted file
          pattern: '*.${extension}'
          ontologies: []
  versions_scituna:
    - - ${task.process}:
          type: string
          description: The process
      - scituna-bridge:
          type: string
          description: The tool
      - scituna-bridge --version | cut -d' ' -f2:
          type: eval
          description: The command that prints the tool's version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The process
      - scituna-bridge:
          type: string
          description: The tool
      - scituna-bridge --version | cut -d' ' -f2:
          type: eval
          description: The command that prints the tool's version
authors:
  - scituna-bridge
maintainers:
  - scituna-bridge
