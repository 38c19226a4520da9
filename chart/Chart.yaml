apiVersion: v2
name: revkeeper
description: Keeps retired Deployment revisions from coming back, and clears what they leave behind
type: application
version: 0.1.0
appVersion: 0.1.0
# matchConditions became stable in 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [kubewarden, deployment, replicaset, cleanup]
