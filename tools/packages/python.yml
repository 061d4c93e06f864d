# The conda-forge packages that tools/check-python builds and tests the Python package with.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - scikit-build-core
  - nanobind
  - numpy
  - pandas
  - pandas-stubs
  - gymnasium
  - stable-baselines3
  - pytorch-cpu
  - simpy
  - pytest
  - mypy
