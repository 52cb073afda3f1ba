namespace: muster
name: mesh
version: 0.2.0
description: Runs playbooks over a muster mesh.
readme: README.md
authors: [The muster project]
license: [Apache-2.0]
