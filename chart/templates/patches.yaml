{{- /* RBAC cannot limit a patch to some fields, so whoever has the sidecar's token could otherwise change any image. */}}

{{- /* Defines the variable `name`: the keys at which the map at `path` differs between the old object and the new. */}}
{{- define "revkeeper.changedKeys" -}}
- name: {{ .name }}New
  expression: dyn(object).{{ .path }}.orValue({})
- name: {{ .name }}Old
  expression: dyn(oldObject).{{ .path }}.orValue({})
- name: {{ .name }}
  expression: >-
    variables.{{ .name }}New.filter(key, !(key in variables.{{ .name }}Old)) +
    variables.{{ .name }}Old.filter(key,
    !(key in variables.{{ .name }}New) || variables.{{ .name }}New[key] != variables.{{ .name }}Old[key])
{{- end -}}

{{- $limits := .Values.sidecar.limitPatches }}
{{- if and .Values.sidecar.enabled .Values.enforce (ternary $limits (empty .Values.namespaces) (kindIs "bool" $limits)) }}
{{- $name := include "revkeeper.name" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-patches
  labels:
    {{- include "revkeeper.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, statefulsets, daemonsets]}
  matchConditions:
    - name: only-the-sidecar
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - name: isPod
      expression: request.resource.resource == 'pods'
    {{- $maps := dict "spec" "?spec" "metadata" "?metadata" "labels" "metadata.?labels" "annotations" "metadata.?annotations" }}
    {{- $maps = merge $maps (dict "template" "spec.?template" "templateMetadata" "spec.?template.?metadata" "stamps" "spec.?template.?metadata.?annotations") }}
    {{- range $variable, $path := $maps }}
    {{- include "revkeeper.changedKeys" (dict "name" $variable "path" $path) | nindent 4 }}
    {{- end }}
    - name: owners
      expression: dyn(object).metadata.?ownerReferences.orValue([])
    - name: ownersOld
      expression: dyn(oldObject).metadata.?ownerReferences.orValue([])
  validations:
    - message: revkeeper may change no spec, apart from its stamp on a workload's template
      reason: Forbidden
      expression: >-
        variables.spec.all(key, key == 'template') && variables.template.all(key, key == 'metadata') &&
        variables.templateMetadata.all(key, key == 'annotations') &&
        variables.stamps.all(key, key in ['revkeeper/config-changed-at', 'revkeeper/restarted-at'])
    # Not the keep label or the restart label, which are a user's word.
    - message: revkeeper may change no label but those in which it records a workload's config and restarts
      reason: Forbidden
      expression: >-
        variables.labels.all(key, !variables.isPod && (key.startsWith('revkeeper/config') || key == 'revkeeper/restart-stamped'))
    # The API server itself counts a DaemonSet's templates in an annotation.
    - message: revkeeper may change no annotation but those of a surge or a drained orphan
      reason: Forbidden
      expression: >-
        variables.annotations.all(key, variables.isPod
        ? key in ['revkeeper/surge', 'revkeeper/draining', 'controller.kubernetes.io/pod-deletion-cost']
        : key == 'deprecated.daemonset.template.generation')
    - message: revkeeper may change no finalizer
      reason: Forbidden
      expression: "!('finalizers' in variables.metadata)"
    - message: revkeeper may change no owner but a pod's ReplicaSet and Deployment, in a surge
      reason: Forbidden
      expression: >-
        !('ownerReferences' in variables.metadata) || (variables.isPod &&
        ('revkeeper/surge' in variables.annotationsNew || variables.ownersOld.exists(owner, owner.kind == 'Deployment')) &&
        variables.owners.filter(owner, owner.apiVersion != 'apps/v1' || !(owner.kind in ['Deployment', 'ReplicaSet'])) ==
        variables.ownersOld.filter(owner, owner.apiVersion != 'apps/v1' || !(owner.kind in ['Deployment', 'ReplicaSet'])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-patches
  labels:
    {{- include "revkeeper.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-patches
  validationActions: [Deny]
{{- end }}
