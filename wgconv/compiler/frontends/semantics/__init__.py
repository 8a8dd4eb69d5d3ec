"""The rules that hold in every source language: specialization, conversions and images."""
