"""Split and merge: a search for better centres than those that Lloyd's algorithm stopped at.

The search works on a weighted sample, which for small data is all of it. It tries many moves,
each of which merges one cluster into its neighbours and splits another, and lets single rows
settle after each. What it finds is only a proposal: a Lloyd run on all rows starts from it,
and is kept if it ends lower. So nothing here needs an error bound, but all of it must give
the same bits on every CPU, and so uses no `muladd`, BLAS or `einsum`.
"""
