site_name: mofn
site_description: Write or learn M-of-N rules that you can read, question and run.
use_directory_urls: false
exclude_docs: |
  hooks.py
  __pycache__/
hooks: [docs/hooks.py]

nav:
  - Home: index.md
  - Tutorials: [writing.md, tutorial.md, deciding.md]
  - Use rules: [inference.md, queries.md, counterfactuals.md, scoring.md, missing-values.md]
  - Make rules: [learning.md, models.md, refining.md, metrics.md]
  - Share rules: [scorecard.md, report.md, formats.md]
  - Reference: [language.md, tables.md, commands.md, api.md, limits.md, glossary.md]
  - Logic and networks:
      [logic-formats.md, penalty-logic.md, networks.md, extraction.md, themes.md, paper.md]
  - Evidence and methods: [benchmarks.md, internals.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that a page asks no other site for anything
  palette: {primary: white}
  features: [navigation.sections, navigation.footer, search.highlight]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py:Docstrings]
            docstring_options:
              returns_multiple_items: false
              warn_missing_types: false
              warn_unknown_params: false
            docstring_section_style: list
            filters:  # the public methods and properties; the others may change
              - ^(rules|constraints|decisions|profiles|statements|variables|inputs|outputs|atoms)$
              - ^(layers|graph|literal_count|format|figures|slice|merge|to_frame|prior)$
              - ^(profile_priors|profile_weights|profiled_inputs|inputs_without_prior)$
              - ^(m|members|weights|predict|predict_proba|forward|unit_names)$
              - ^(true_if|false_if|steps|tree|best|differences|exact)$
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
