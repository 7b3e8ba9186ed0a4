name: scituna_pairwise
description: Integrate one pair of batches on its own
keywords:
  - single-cell
  - integration
  - pairs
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
    - batch_a:
        type: string
        description: One batch of the pair
    - batch_b:
        type: string
        description: The other batch
  - batch_col:
      type: string
      description: The batch column. A file that lacks it is one batch, named after the file or by `--names`
        in `ext.args2`
output:
  h5ad:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.h5ad':
          type: file
          description: Corrected expression of the pair's cells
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
