# R and Python for systems without apt. After activating it, run `make demo`.
# conda-forge has no SingleCellExperiment: add it with BiocManager::install() if you use that class.
name: scituna-bridge
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - make
  - r-base>=4.5
  - r-seurat>=5
  - r-reticulate
  - r-testthat
  - r-knitr
  - r-rmarkdown
  - rpy2
