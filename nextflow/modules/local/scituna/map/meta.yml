name: scituna_map
description: Move new cells onto a finished result, which does not change
keywords:
  - single-cell
  - reference mapping
  - label transfer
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
    - files:
        type: file
        description: One or more files or folders, in any format that scituna-bridge reads
        ontologies: []
  - - meta2:
        type: map
        description: Groovy map with an id, such as `[ id:'pbmc' ]`
    - result:
        type: file
        description: A result of SCITUNA_INTEGRATE
        pattern: '*.h5ad'
        ontologies: []
  - batch_col:
      type: string
      description: The batch column. A file that lacks it is one batch, named after the file or by `--names`
        in `ext.args2`
  - label_col:
      type: string
      description: The result's column to transfer to the new cells, or an empty string for none
output:
  h5ad:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.h5ad':
          type: file
          description: The new cells, on the result's genes and in its embedding
          pattern: '*.h5ad'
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
