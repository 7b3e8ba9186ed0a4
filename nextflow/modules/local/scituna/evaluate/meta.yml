name: scituna_evaluate
description: Score integrations for batch mixing and for biology kept
keywords:
  - single-cell
  - metrics
  - quality control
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
    - results:
        type: file
        description: One or more results, of any tool
        ontologies: []
    - files:
        type: file
        description: The files that were integrated, in the same order
        ontologies: []
  - batch_col:
      type: string
      description: The batch column. A file that lacks it is one batch, named after the file or by `--names`
        in `ext.args2`
  - label_col:
      type: string
      description: The cell type column, or an empty string for none
output:
  scores:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.scores.tsv':
          type: file
          description: A row per result and a column per metric
          pattern: '*.scores.tsv'
          ontologies: []
  multiqc:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*_mqc.json':
          type: file
          description: The scores as custom content for MultiQC
          pattern: '*_mqc.json'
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
