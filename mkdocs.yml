site_name: chaoskit
site_description: Batch chaos analysis from the command line and from Python
use_directory_urls: false # so that the pages also open straight from disk
strict: true
hooks: [docs/hooks.py]
extra_javascript: [search.js]
watch: [README.md, results/gallery]
exclude_docs: |
  *.py
  !/examples/*.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the site fetches nothing from other hosts
  icon:
    logo: material/butterfly
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: deep purple
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: deep purple

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that the headings have in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search:
      pipeline: [trimmer] # with no list of stop words, since some options are such words
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: ["docs/hooks.py:RuntimeDocstrings"]
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_unknown_params: false # the keywords are behind **options
            docstring_section_style: list
            filters: ["!^_", "^__init__$"]
            line_length: 76
            members_order: source
            merge_init_into_class: true
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true

nav:
  - Home: index.md
  - Start here:
      - tutorial.md
      - Which command?: which-command.md
      - results/gallery/README.md
      - Live map: live.html
      - published.md
      - glossary.md
  - Analyses:
      - Main analyses: analyses.md
      - Your own formulas: sweep.md
      - Attractors: attractors.md
      - equilibria.md
      - orbits.md
      - Fitting: fit.md
      - Indicators: indicators.md
  - Systems:
      - Built in, and your own: systems.md
      - maps.md
      - robots.md
      - walkers.md
  - Pictures:
      - figures.md
      - animation.md
      - explorer.md
  - Accuracy and scale:
      - accuracy.md
      - precision.md
      - large-runs.md
      - gpu.md
      - performance.md
  - Reference:
      - commands.md
      - python.md
      - starts.md
      - stores.md
      - architecture.md
      - CHANGELOG.md
