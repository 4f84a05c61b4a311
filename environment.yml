# conda env create -f environment.yml && conda activate fbal && make book ENV="$CONDA_PREFIX"
name: fbal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # The package
  - anywidget>=0.9.13
  - filelock>=3.12
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.61,<0.69
  - numpy>=2.0.2
  - openpyxl>=3.1
  - pandas>=2.2.2
  - platformdirs>=4
  - pooch>=1.8
  - pyarrow>=17
  - python-calamine>=0.3
  - requests>=2.33
  - safetensors>=0.4
  - scikit-learn>=1.6
  - scipy>=1.15
  - seaborn-base>=0.13
  - tqdm>=4.66
  - urllib3>=2
  # Training
  - pytorch-cpu>=2.4
  # The book
  - ipykernel>=6.29
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.17
  - papermill>=2.6
  - psutil
  # From PyPI. make adds fbal itself, and the tools for its tests.
  - pip:
      - chardet>=7.7
      - clevercsv>=0.8.3
      - sphinx-mathjax-offline
