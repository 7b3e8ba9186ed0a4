library(testthat)
library(scitunabridge)

test_check("scitunabridge")
