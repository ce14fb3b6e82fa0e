# Releases the version in pyproject.toml. See docs/install.md.
name: Release
on: workflow_dispatch
permissions: {}
concurrency:
  group: release
  cancel-in-progress: false
jobs:
  ci:
    if: github.ref_name == github.event.repository.default_branch
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint rejects the $/ form.
    permissions:
      contents: read

  publish:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # push the tags, and create the release
      packages: write # push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      # The image that is published is the one that is tested here.
      - run: scripts/test-image
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          REGISTRY: ${{ vars.CONTAINER_REGISTRY }}
        run: |
          : "${REGISTRY:?Set the variable CONTAINER_REGISTRY to the host of the container registry.}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          gh auth setup-git
          tag=$(scripts/release localhost/dengine-test "$REGISTRY/${GITHUB_REPOSITORY,,}")
          gh release create "$tag" --verify-tag --generate-notes
