# yaml-language-server: $schema=../../pipeline.schema.json
# A transform in Go. The path is relative to where the app runs, which here is the repository's root.
goTransform: ./docs/examples/go-transform/transform
