"""Signatures, and the signed JSON report."""
