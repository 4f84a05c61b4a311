title: Fixed-budget active learning
author: the fbal maintainers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, data, dist, fbal, tests, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # papermill has run them
  stderr_output: remove

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    api_extension: book/tools
    site_extension: book/tools
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none # the docstrings give the types, in words
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    default_role: py:obj # a docstring's `name` is code, and a link where it can be
    html_css_files: [book.css]
    html_favicon: book/_static/favicon.svg
    html_static_path: [book/_static]
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: [] # or the search bar shows twice
      search_bar_text: Search this book
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]] # a list, as the parameters are
    napoleon_google_docstring: false
    napoleon_use_param: false # keeps "a, b : int" as one entry
    napoleon_use_rtype: false
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_ipywidgets_js: {} # these would load from another host
    nb_render_markdown_format: myst # so that computed prose can hold math
    suppress_warnings: [myst.domains]
    toc_object_entries_show_parents: hide
