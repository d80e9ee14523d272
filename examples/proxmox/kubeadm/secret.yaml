# The driver's login to Proxmox. docs/proxmox-guide.md says what to put for the two words in capitals.
apiVersion: v1
kind: Secret
metadata:
  name: proxmox
stringData:
  url: PROXMOX_URL
  tokenID: mcm@pve!driver
  tokenSecret: TOKEN_SECRET
  # caCert: the content of /etc/pve/pve-root-ca.pem, unless the nodes have public certificates
