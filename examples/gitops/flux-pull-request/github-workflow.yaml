# For .github/workflows: a namespace, a grant, a database and the application for each pull request
# labelled `preview`. Yours to provide: the image, tagged with the commit, and the secret KUBECONFIG.
# Its account must manage Kustomizations in flux-system, which gives it all of Flux's own rights,
# and read gates. So the jobs run nothing from the pull request: they check out the main branch.
name: Preview
on:
  pull_request_target:
    types: [labeled, unlabeled, synchronize, reopened, closed]
permissions: {contents: read}
concurrency: preview-${{ github.event.number }}
defaults: {run: {shell: bash}}
jobs:
  preview:
    if: >-
      contains(github.event.pull_request.labels.*.name, 'preview')
      || github.event.label.name == 'preview'
    runs-on: ubuntu-latest
    timeout-minutes: 50
    env:
      NUMBER: ${{ github.event.number }}
      COMMIT: ${{ github.event.pull_request.head.sha }}
      WANTED: >-
        ${{ github.event.pull_request.state == 'open'
        && contains(github.event.pull_request.labels.*.name, 'preview') }}
    steps:
      - uses: actions/checkout@v5
      - name: Set up
        env:
          LOGIN: ${{ secrets.KUBECONFIG }}
        run: |
          printenv LOGIN > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      - name: Open
        if: env.WANTED == 'true'
        run: |
          sed "s/NUMBER/$NUMBER/; s/COMMIT/$COMMIT/" examples/gitops/flux-pull-request/preview.yaml |
            kubectl apply -f -
          kubectl wait -n flux-system "kustomization/shop-pr-$NUMBER" --for=condition=Ready --timeout=45m
      # dependsOn does not order deletions, and the gate needs its grant until it has gone.
      - name: Close
        if: env.WANTED != 'true'
        run: |
          kubectl delete -n flux-system "kustomization/shop-pr-$NUMBER" --ignore-not-found
          kubectl wait -n "shop-pr-$NUMBER" gateddatabasecluster/orders --for=delete --timeout=45m
          kubectl delete -n flux-system "kustomization/shop-pr-$NUMBER-grant" --ignore-not-found
