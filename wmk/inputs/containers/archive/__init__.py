"""Zip files, which are archives and also the wrapping of office documents."""
