# The slots are those of a genes-by-cells dgCMatrix. The names are placeholders, because Seurat
# rewrites underscores and pipes and renames repeated barcodes.
as_batch <- function(starts, genes, values, n_genes, prefix) {
  n_cells <- length(starts) - 1L
  names <- list(paste0("g", seq_len(n_genes)), paste0(prefix, seq_len(n_cells)))
  values <- methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")),
    p = starts, i = genes, x = values, Dim = c(n_genes, n_cells), Dimnames = names
  )
  SeuratObject::CreateSeuratObject(SeuratObject::CreateAssayObject(counts = values))
}

# Returns the query cells and then their reference cells, counted from 0.
find_anchors <- function(query, reference, dims, k_anchor, k_score) {
  options(future.globals.maxSize = Inf)
  found <- Seurat::FindIntegrationAnchors(
    list(query, reference),
    anchor.features = rownames(query),
    dims = seq_len(dims),
    k.anchor = k_anchor,
    k.score = k_score,
    nn.method = "rann", # exact, as in the Seurat 3 that the paper ran
    verbose = FALSE
  )@anchors
  # Where nearly all anchors tie, the score is 0/0: none is worse than the rest, so they stay.
  kept <- found[found$dataset1 == 1 & (is.nan(found$score) | found$score > 0), ]
  as.integer(c(kept$cell1, kept$cell2)) - 1L
}
