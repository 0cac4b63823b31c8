"""Swift's containers, under both of their names."""

INDEX = {"AWS::S3::Bucket": "bucket:Bucket", "OS::Swift::Container": "container:Container"}
