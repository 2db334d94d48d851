site_name: Ferns
theme:
  name: material
  font: false  # Its default fonts come from another host.
  features: [content.code.copy, navigation.footer]
  palette:
    - { scheme: default, toggle: { icon: material/brightness-7, name: Dark } }
    - { scheme: slate, toggle: { icon: material/brightness-4, name: Light } }
markdown_extensions:
  - admonition
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
  - toc: { permalink: true }
