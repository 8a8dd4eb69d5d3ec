"""Front ends: each reads one source language into the IR."""
