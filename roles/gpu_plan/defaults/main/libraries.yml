---
cudnn_archive: ""
cudnn_checksum: ""
cudnn_by_toolkit: {}
