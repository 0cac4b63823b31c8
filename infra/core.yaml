AWSTemplateFormatVersion: "2010-09-09"
Description: Latent's table, bucket, key, state machine, logs, roles, alarms and dashboard. Chalice adds the functions.

Parameters:
  Stage:
    Type: String
    AllowedPattern: "[a-z][a-z0-9]{0,19}"
    Description: The Chalice stage. Its functions are latent-STAGE (the API) and latent-STAGE-NAME.
  InVpc:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Whether the functions that call the cloud are attached to a VPC.
  RestoredTable:
    Type: String
    Default: ""
    Description: A table restored from a backup, to use in place of this stack's own.
  Protected:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
    Description: Whether the table and the key refuse to be deleted.
  Tracing:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Whether to send traces to X-Ray.
  Boundary:
    Type: String
    Default: ""
    Description: The ARN of a permissions boundary for every role.

Conditions:
  Protected: {"Fn::Equals": [{Ref: Protected}, "true"]}
  Tracing: {"Fn::Equals": [{Ref: Tracing}, "true"]}
  Unbounded: {"Fn::Equals": [{Ref: Boundary}, ""]}
  InVpc: {"Fn::Equals": [{Ref: InVpc}, "true"]}
  OwnTable: {"Fn::Equals": [{Ref: RestoredTable}, ""]}

Resources:
  # These three are the stacks of every user, and no one of them is any use without the others.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: {"Fn::If": [Protected, true, false]}
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: shard, AttributeType: S}
        - {AttributeName: due, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: due, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      # A deleted body stays for as long as the table can be restored to a time that needs it.
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: 35}
            ExpiredObjectDeleteMarker: true

  Key:
    Type: AWS::KMS::Key
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: {"Fn::Sub": "Encrypts the stacks of latent-${Stage}"}
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          # KMS's default: the account's IAM policies decide.
          - Effect: Allow
            Principal: {AWS: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
            Action: "kms:*"
            Resource: "*"
          - Fn::If:
              - Protected
              - {Effect: Deny, Principal: {AWS: "*"}, Action: [kms:ScheduleKeyDeletion], Resource: "*"}
              - {Ref: "AWS::NoValue"}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: Bucket}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: "s3:*"
            Resource: [{"Fn::GetAtt": [Bucket, Arn]}, {"Fn::Sub": "${Bucket.Arn}/*"}]
            Condition: {Bool: {"aws:SecureTransport": "false"}}

  Driver:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      StateMachineName: {"Fn::Sub": "latent-${Stage}"}
      RoleArn: {"Fn::GetAtt": [DriverRole, Arn]}
      TracingConfiguration: {Enabled: {"Fn::If": [Tracing, true, false]}}
      DefinitionS3Location: state_machine.json
      DefinitionSubstitutions:
        Partition: {Ref: "AWS::Partition"}
        FunctionPrefix: {"Fn::Sub": "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:latent-${Stage}-"}

  DriverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: states.amazonaws.com}
            Action: [sts:AssumeRole]
            Condition: {StringEquals: {"aws:SourceAccount": {Ref: "AWS::AccountId"}}}
      PermissionsBoundary: &boundary {"Fn::If": [Unbounded, {Ref: "AWS::NoValue"}, {Ref: Boundary}]}
      ManagedPolicyArns:
        - &tracing
          Fn::If:
            - Tracing
            - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/AWSXRayDaemonWriteAccess"}
            - {Ref: "AWS::NoValue"}
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [lambda:InvokeFunction]
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:latent-${Stage}-plan"}
                  # An execution keeps the definition that it began with, and an earlier release's invokes act.
                  - &act {"Fn::Sub": "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:latent-${Stage}-act"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:latent-${Stage}-park"}

  # Not Chalice's log_retention_in_days: for the API it sets up a group that the function never writes to.
  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}"}
      RetentionInDays: &log-days 30

  PlanLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}-plan"}
      RetentionInDays: *log-days

  ActLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}-act"}
      RetentionInDays: *log-days

  ParkLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}-park"}
      RetentionInDays: *log-days

  SweepLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}-sweep"}
      RetentionInDays: *log-days

  HealthLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/latent-${Stage}-health"}
      RetentionInDays: *log-days

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/apigateway/latent-${Stage}"}
      RetentionInDays: *log-days

  # One role for each function. The tests check every call that a function makes against its role.
  # YAML's anchors are resolved before CloudFormation sees the template.
  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &lambda
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: [sts:AssumeRole]}
      PermissionsBoundary: *boundary
      ManagedPolicyArns: &vpc
        - *tracing
        - Fn::If:
            - InVpc
            - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"}
            - {Ref: "AWS::NoValue"}
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: &table
                  Fn::If:
                    - OwnTable
                    - {"Fn::GetAtt": [Table, Arn]}
                    - {"Fn::Sub": "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}"}
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: &blobs {"Fn::Sub": "${Bucket.Arn}/*"}
              - Effect: Allow
                Action: [kms:Decrypt, kms:GenerateDataKey]
                Resource: &key {"Fn::GetAtt": [Key, Arn]}
                Condition: &context {StringEquals: {"kms:EncryptionContext:service": latent}}
              - &passwords
                Effect: Allow
                Action: [ssm:GetParameter]
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/latent/${Stage}/*"}
              - Effect: Allow
                Action: [states:StartExecution]
                Resource: &driver {Ref: Driver}
              - Effect: Allow
                Action: [states:SendTaskSuccess]
                Resource: &token "*"  # IAM has no resource type for this action. The token is the permission.
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [ApiLogs, Arn]}

  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      PermissionsBoundary: *boundary
      ManagedPolicyArns: [*tracing]
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: *table
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: *blobs
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: *key
                Condition: *context
              - Effect: Allow
                Action: [states:StartExecution]
                Resource: *driver
              - Effect: Allow
                Action: [lambda:InvokeFunction]
                Resource: *act
              - Effect: Allow
                Action: [events:PutEvents]
                Resource: &bus {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default"}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [PlanLogs, Arn]}

  ActRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      PermissionsBoundary: *boundary
      ManagedPolicyArns: *vpc
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: *table
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: *blobs
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: *key
                Condition: *context
              - Effect: Allow
                Action: [states:StartExecution]
                Resource: *driver
              - Effect: Allow
                Action: [states:SendTaskSuccess]
                Resource: *token
              - *passwords
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [ActLogs, Arn]}

  ParkRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      PermissionsBoundary: *boundary
      ManagedPolicyArns: [*tracing]
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                # The release before this one needs UpdateItem, and runs under this role while a deploy lasts.
                Action: [dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: *table
              - Effect: Allow
                Action: [states:SendTaskSuccess]
                Resource: *token
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [ParkLogs, Arn]}

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      PermissionsBoundary: *boundary
      ManagedPolicyArns: [*tracing]
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:BatchWriteItem
                Resource: *table
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: &index
                  Fn::If:
                    - OwnTable
                    - {"Fn::Sub": "${Table.Arn}/index/due"}
                    - {"Fn::Sub": "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}/index/due"}
              - Effect: Allow
                Action: [s3:GetObject, s3:DeleteObject]
                Resource: *blobs
              - Effect: Allow
                Action: [s3:ListBucket]
                Resource: &bucket {"Fn::GetAtt": [Bucket, Arn]}
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: *key
                Condition: *context
              - Effect: Allow
                Action: [states:StartExecution]
                Resource: *driver
              - Effect: Allow
                Action: [states:SendTaskSuccess]
                Resource: *token
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [SweepLogs, Arn]}

  HealthRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      PermissionsBoundary: *boundary
      ManagedPolicyArns: [*tracing]
      Policies:
        - PolicyName: latent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: *table
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: *index
              - Effect: Allow
                Action: [s3:GetObject]
                Resource: *blobs
              - Effect: Allow
                Action: [kms:Decrypt]
                Resource: *key
                Condition: *context
              - Effect: Allow
                Action: [states:StartExecution]
                Resource: *driver
              - Effect: Allow
                Action: [states:SendTaskSuccess]
                Resource: *token
              - Effect: Allow
                Action: [lambda:InvokeFunction]
                Resource: *act
              - Effect: Allow
                Action: [lambda:InvokeFunction]  # Once a day, to keep it active.
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:latent-${Stage}"}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [HealthLogs, Arn]}

  # docs/deploy.md says what each alarm means.
  AlarmTopic:
    Type: AWS::SNS::Topic

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &alarm
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 1
        ComparisonOperator: GreaterThanOrEqualToThreshold
        TreatMissingData: notBreaching
        AlarmActions: [{Ref: AlarmTopic}]
      AlarmName: {"Fn::Sub": "latent-${Stage}-api-errors"}
      AlarmDescription: The API is answering with server errors.
      Namespace: Latent
      MetricName: ApiErrors
      Dimensions: [{Name: service, Value: {"Fn::Sub": "latent-${Stage}"}}]
      Threshold: 5

  ApiCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-api-crashes"}
      AlarmDescription: The API function is timing out or dying.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}"}}]
      Threshold: 3

  ActCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-act-crashes"}
      AlarmDescription: The act function is timing out or dying.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-act"}}]
      Threshold: 3

  SweepCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-sweep-crashes"}
      AlarmDescription: The sweep function is timing out or dying.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-sweep"}}]
      Threshold: 3

  HealthCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-health-crashes"}
      AlarmDescription: The health function is timing out or dying.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-health"}}]
      Threshold: 3

  ApiThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-api-throttled"}
      AlarmDescription: Lambda is refusing requests to the API.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}"}}]
      Threshold: 1

  PlanThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-plan-throttled"}
      AlarmDescription: Lambda is holding drivers back.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-plan"}}]
      Threshold: 20

  DriversFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-drivers-failed"}
      AlarmDescription: A driver failed after all its retries.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: {Ref: Driver}}]
      Threshold: 1

  TakeOversAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-take-overs"}
      AlarmDescription: The sweeper keeps replacing lost drivers.
      Namespace: Latent
      MetricName: SweeperTakeovers
      Dimensions: [{Name: service, Value: {"Fn::Sub": "latent-${Stage}"}}]
      Threshold: 5

  TableThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-table-throttled"}
      AlarmDescription: DynamoDB is throttling writes.
      Namespace: AWS/DynamoDB
      MetricName: WriteThrottleEvents
      Dimensions: [{Name: TableName, Value: &table-name {"Fn::If": [OwnTable, {Ref: Table}, {Ref: RestoredTable}]}}]
      Threshold: 20

  ReadsThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-reads-throttled"}
      AlarmDescription: DynamoDB is throttling reads.
      Namespace: AWS/DynamoDB
      MetricName: ReadThrottleEvents
      Dimensions: [{Name: TableName, Value: *table-name}]
      Threshold: 20

  IndexThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-index-throttled"}
      AlarmDescription: DynamoDB is throttling the index, which holds back the table's writes.
      Namespace: AWS/DynamoDB
      MetricName: WriteThrottleEvents
      Dimensions: [{Name: TableName, Value: *table-name}, {Name: GlobalSecondaryIndexName, Value: due}]
      Threshold: 20

  GatewayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-gateway-errors"}
      AlarmDescription: API Gateway is answering with server errors, its own or the API's.
      Namespace: AWS/ApiGateway
      MetricName: 5XXError
      Dimensions: [{Name: ApiName, Value: {"Fn::Sub": "latent-${Stage}"}}]
      Threshold: 5

  ActThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-act-throttled"}
      AlarmDescription: Lambda is holding batches of cloud calls back.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-act"}}]
      Threshold: 20

  ActDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-act-dropped"}
      AlarmDescription: Lambda is giving up on batches and health checks.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-act"}}]
      Threshold: 5

  ParkThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-park-throttled"}
      AlarmDescription: Drivers cannot park, and poll each second instead.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-park"}}]
      Threshold: 20

  ParkCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-park-crashes"}
      AlarmDescription: Drivers cannot park, and poll each second instead.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-park"}}]
      Threshold: 3

  DriversThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-drivers-throttled"}
      AlarmDescription: Step Functions is delaying transitions.
      Namespace: AWS/States
      MetricName: ExecutionThrottled
      Dimensions: [{Name: StateMachineArn, Value: {Ref: Driver}}]
      Threshold: 20

  SweepSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: {"Fn::Sub": "latent-${Stage}-sweep-silent"}
      AlarmDescription: The sweeper has not run for 15 minutes.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: {"Fn::Sub": "latent-${Stage}-sweep"}}]
      Threshold: 1
      ComparisonOperator: LessThanThreshold
      EvaluationPeriods: 3
      TreatMissingData: breaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: {"Fn::Sub": "latent-${Stage}-${AWS::Region}"}
      DashboardBody:
        Fn::Sub:
          - |
            {"widgets": [
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Stack operations and health findings", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["Latent", "OperationsStarted", "service", "latent-${Stage}"],
                  ["Latent", "OperationsFailed", "service", "latent-${Stage}"],
                  ["Latent", "HealthFindings", "service", "latent-${Stage}"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Seconds per operation", "stat": "p50", "region": "${AWS::Region}", "metrics": [
                  ["Latent", "OperationSeconds", "service", "latent-${Stage}"],
                  ["Latent", "OperationSeconds", "service", "latent-${Stage}", {"stat": "p99"}]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Retries, take-overs and API errors", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["Latent", "StepRetries", "service", "latent-${Stage}"],
                  ["Latent", "SweeperTakeovers", "service", "latent-${Stage}"],
                  ["Latent", "ApiErrors", "service", "latent-${Stage}"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Drivers", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["AWS/States", "ExecutionsStarted", "StateMachineArn", "${Driver}"],
                  ["AWS/States", "ExecutionsFailed", "StateMachineArn", "${Driver}"],
                  ["AWS/States", "ExecutionThrottled", "StateMachineArn", "${Driver}"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Invocations", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}"],
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}-plan"],
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}-act"],
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}-park"],
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}-sweep"],
                  ["AWS/Lambda", "Invocations", "FunctionName", "latent-${Stage}-health"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Function errors", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}"],
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}-plan"],
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}-act"],
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}-park"],
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}-sweep"],
                  ["AWS/Lambda", "Errors", "FunctionName", "latent-${Stage}-health"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Milliseconds per invocation (p99)", "stat": "p99", "region": "${AWS::Region}", "metrics": [
                  ["AWS/Lambda", "Duration", "FunctionName", "latent-${Stage}"],
                  ["AWS/Lambda", "Duration", "FunctionName", "latent-${Stage}-plan"],
                  ["AWS/Lambda", "Duration", "FunctionName", "latent-${Stage}-act"]]}},
              {"type": "metric", "width": 12, "height": 6, "properties": {
                "title": "Table capacity units", "stat": "Sum", "region": "${AWS::Region}", "metrics": [
                  ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${TableName}"],
                  ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${TableName}"]]}}
            ]}
          - TableName: *table-name

Outputs:
  Table: {Value: *table-name}
  Bucket: {Value: {Ref: Bucket}}
  Key: {Value: {"Fn::GetAtt": [Key, Arn]}}
  StateMachine: {Value: {Ref: Driver}}
  AccessLogs: {Value: {"Fn::GetAtt": [AccessLogs, Arn]}}
  AlarmTopic: {Value: {Ref: AlarmTopic}}
  ApiRole: {Value: {"Fn::GetAtt": [ApiRole, Arn]}}
  PlanRole: {Value: {"Fn::GetAtt": [PlanRole, Arn]}}
  ActRole: {Value: {"Fn::GetAtt": [ActRole, Arn]}}
  ParkRole: {Value: {"Fn::GetAtt": [ParkRole, Arn]}}
  SweepRole: {Value: {"Fn::GetAtt": [SweepRole, Arn]}}
  HealthRole: {Value: {"Fn::GetAtt": [HealthRole, Arn]}}
