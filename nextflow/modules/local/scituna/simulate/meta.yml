name: scituna_simulate
description: Simulate counts with known batches and cell types
keywords:
  - single-cell
  - simulation
  - test data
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
    - cells:
        type: integer
        description: How many cells in all
    - batches:
        type: integer
        description: How many batches
output:
  h5ad:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.h5ad':
          type: file
          description: Counts, with the columns batch and cell_type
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
