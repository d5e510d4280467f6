"""Impostors that must earn no verdict, and planted effects that must."""
