"""Dispatching trains on Flatland's railways. Only `simulator` imports Flatland itself."""
