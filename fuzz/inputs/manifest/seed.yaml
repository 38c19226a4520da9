apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {selector: {}, template: {spec: {containers: [{name: app, image: "a.io/web:2", resources: {limits: {cpu: 0.5}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  managedFields:
    - {operation: Apply, fieldsV1: {"f:spec": {"f:selector": {}, "f:template": {"f:spec": {"f:containers": {'k:{"name":"app"}': {"f:args": {}}}}}}}}
spec: {selector: {}, template: {spec: {containers: [{name: app, image: "b.io/web:2", args: [a], resources: {limits: {cpu: 500m}}}]}}}
