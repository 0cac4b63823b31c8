# What checkov asks of the templates and they do not do, with the reason.
framework: [cloudformation]
skip-check:
  # The table under a key of the customer's. Latent encrypts every body under one before DynamoDB sees it.
  - CKV_AWS_119
  # The bucket's access log. It holds only such bodies, and its log would need a second bucket that outlives the stage.
  - CKV_AWS_18
  # Logs under a key of the customer's. They hold ids, addresses and statuses, and CloudWatch encrypts them anyway.
  - CKV_AWS_158
  # An encrypted topic. Alarms cannot publish under AWS's own key for SNS, and they say only which count was passed.
  - CKV_AWS_26
