# Usage: Rscript seurat.R anchors|integrate INPUT [OUTPUT]
#   anchors:   only the call that SCITUNA makes.
#   integrate: Seurat's own CCA integration, on its defaults.
# INPUT comes from datasets.write_for_r. OUTPUT is float32, cell after cell in the same order.
args <- commandArgs(trailingOnly = TRUE)
invisible(loadNamespace("Seurat"))
options(future.globals.maxSize = Inf)

input <- file(args[2], "rb")
sizes <- readBin(input, "integer", 2)
genes <- paste0("g", seq_len(sizes[2]))
batches <- lapply(seq_len(sizes[1]), function(batch) {
  shape <- readBin(input, "integer", 2)
  starts <- readBin(input, "integer", shape[1] + 1)
  rows <- readBin(input, "integer", shape[2])
  values <- methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")),
    p = starts, i = rows, x = readBin(input, "double", shape[2]), Dim = c(sizes[2], shape[1]),
    Dimnames = list(genes, paste0("b", batch, "c", seq_len(shape[1])))
  )
  SeuratObject::CreateSeuratObject(SeuratObject::CreateAssayObject(counts = values))
})
close(input)

if (args[1] == "anchors") {
  found <- Seurat::FindIntegrationAnchors(
    batches, anchor.features = genes, dims = 1:30, nn.method = "rann", verbose = FALSE
  )
} else {
  found <- Seurat::FindIntegrationAnchors(batches, anchor.features = genes, verbose = FALSE)
  # Seurat stops when a batch has fewer anchored cells than k.weight; users then lower it.
  k_weight <- min(100, min(vapply(batches, ncol, 0)) %/% 2)
  integrated <- Seurat::IntegrateData(found, k.weight = k_weight, verbose = FALSE)
  if (length(args) > 2) {
    values <- methods::slot(integrated[["integrated"]], "data")
    cells <- unlist(lapply(batches, colnames))
    writeBin(as.vector(as.matrix(values[genes, cells])), args[3], size = 4)
  }
}
