name: revkeeper wait
description: Wait for a Kubernetes release, and fail early with its cause, its log and a way back
branding: {icon: check-circle, color: blue}

inputs:
  manifest:
    description: A manifest, or a directory of them, that the cluster has to have
  release:
    description: The name of a Helm release
  workloads:
    description: Workloads by name, such as "deploy/web sts/db"
  namespace:
    description: The namespace, if not that of the kubeconfig's context
  timeout:
    description: How long to wait at most
    default: 10m
  junit:
    description: A file to write the outcomes to, as JUnit XML
  arguments:
    description: Further flags of revkeeper wait, such as "--fail-fast --grace 1m"

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_WORKLOADS: ${{ inputs.workloads }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}
