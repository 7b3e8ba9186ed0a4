# Reading from and writing to a SingleCellExperiment.

sce_data <- function(x, layer) {
  existing <- SummarizedExperiment::assayNames(x)
  if (is.null(layer)) layer <- if (length(existing) == 1) existing else c("logcounts", "counts")
  layer <- choose_layer(layer, existing, "assay")
  list(
    layer = layer,
    parts = list(SummarizedExperiment::assay(x, layer, withDimnames = FALSE)),
    positions = list(seq_len(ncol(x))),
    cells = SummarizedExperiment::colData(x),
    cell_names = colnames(x),
    genes = SummarizedExperiment::rowData(x),
    gene_names = rownames(x),
    kept = rep(TRUE, nrow(x))
  )
}

add_to_sce <- function(x, result) {
  genes <- SummarizedExperiment::rowData(x)[result$rows, , drop = FALSE]
  genes[names(result$per_gene)] <- result$per_gene
  SingleCellExperiment::altExp(x, result$stem) <- SingleCellExperiment::SingleCellExperiment(
    list(corrected = result$corrected),
    rowData = genes
  )
  # "rotation" is where scater's runPCA leaves its loadings.
  SingleCellExperiment::reducedDim(x, toupper(result$stem)) <-
    structure(result$scores, rotation = result$loadings, center = result$mean)
  for (name in names(result$per_cell)) x[[name]] <- result$per_cell[[name]]
  S4Vectors::metadata(x)[[result$stem]] <- result$info
  x
}
