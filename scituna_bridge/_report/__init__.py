"""The report: a sample of a result, its checks, its figures and the page that holds them."""
