# runSCITUNA and RunSCITUNA share this file, because some file systems ignore case.

runSCITUNA <- function(x, batch = "batch", ..., assay.type = NULL) {
  if (!methods::is(x, "SingleCellExperiment")) {
    fail("x must be a SingleCellExperiment, not ", class(x)[1], ". For Seurat, use RunSCITUNA().")
  }
  options <- list(...)
  data <- sce_data(x, c(assay.type, options[["layer"]]))
  add_to_sce(x, integrate_batches(data, batch, options))
}

RunSCITUNA <- function(object, group.by.vars = "batch", ..., assay = NULL, features = NULL) {
  if (!inherits(object, "Seurat")) {
    fail(
      "object must be a Seurat object, not ", class(object)[1],
      ". For a SingleCellExperiment, use runSCITUNA()."
    )
  }
  if (is.null(assay)) assay <- SeuratObject::DefaultAssay(object)
  assay <- choose_layer(assay, names(object@assays), "assay")
  options <- c(list(...), if (!is.null(features)) list(mask_var = features))
  data <- assay_data(object[[assay]], find_layers(object[[assay]], options[["layer"]]))
  data$cells <- object@meta.data[match(data$cell_names, colnames(object)), , drop = FALSE]
  additions <- seurat_additions(integrate_batches(data, group.by.vars, options), assay)
  for (name in names(additions)) {
    # Seurat 5 warns when an earlier run's assay had other genes.
    quietly <- if (name %in% names(object@assays)) suppressWarnings else identity
    quietly(object[[name]] <- additions[[name]])
  }
  object
}
