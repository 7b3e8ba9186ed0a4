"""The bridge to R. Only this package imports rpy2."""
