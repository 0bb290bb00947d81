"""Platform support: compilation, SIMD, threads, resource limits and optional dependencies."""
