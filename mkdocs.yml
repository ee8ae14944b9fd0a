site_name: dyngraph
site_description: Streaming dynamic graphs, their communities, and essential-protein prediction
site_dir: out/site
use_directory_urls: false  # so that the site can be opened as files
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # no request leaves the site
  features: [content.code.copy, navigation.indexes, navigation.top]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # the anchors that GitHub gives

hooks:
  - docs/reference/hooks.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Quick start: quickstart.md
  - Tutorials:
      - tutorial-library.md
      - tutorial-live.md
      - tutorial-proteins.md
  - How-to pages:
      - Read events:
          - streams.md
          - event-files.md
          - weights.md
      - Track communities:
          - choosing.md
          - communities.md
          - leiden.md
          - overlap.md
          - saving.md
      - Use the results:
          - results.md
          - history.md
          - explorer.md
          - static-graphs.md
          - features.md
          - river.md
      - Run a service:
          - live.md
          - sources.md
          - http.md
          - sinks.md
          - operating.md
      - Predict essential proteins:
          - prediction.md
          - biology-files.md
          - sequences.md
          - models.md
          - papers.md
      - scale.md
  - Reference:
      - reference/index.md
      - reference/trackers.md
      - reference/snapshots.md
      - reference/events.md
      - reference/analysis.md
      - reference/live.md
      - reference/data.md
      - reference/models.md
      - reference/evaluation.md
      - The dyngraph command: reference/dyngraph-command.md
      - The essential command: reference/essential-command.md
  - Figures: figures.md
  - Development: development.md
