"""The methods: arrays in, arrays out. Nothing here knows of AnnData, R or files."""
