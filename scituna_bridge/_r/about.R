versions <- function(packages) {
  of_package <- function(name) as.character(utils::packageVersion(name))
  c(as.character(getRversion()), vapply(packages, of_package, ""))
}

blas <- function() extSoftVersion()[["BLAS"]]
