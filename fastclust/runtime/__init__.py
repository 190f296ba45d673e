"""What every algorithm runs on: the compiler, SIMD vectors, threads and progress bars."""
