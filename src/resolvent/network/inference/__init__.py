"""Tests of which links exist and which of them change."""
