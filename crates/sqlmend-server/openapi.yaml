openapi: 3.1.0
info:
  title: sqlmend
  version: "1"
  description: >-
    Ask a database a question and get a checked answer. A question that was understood gets 200 whatever its `status`.
    With `Accept: text/event-stream`, routes that give an answer stream the events record, stage, attempt and notice,
    and last, answer. Any route takes `?language=en` or `zh` for what sqlmend itself says. Later releases may add fields, statuses and events.
security: [{ token: [] }, {}]
components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: From `sqlmend token create`. Not needed on loopback. }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
    source: { name: source, in: query, schema: { type: string }, description: Optional if there is only one. }
    q: { name: q, in: query, schema: { type: string }, description: Text to search for. }
  responses:
    problem:
      description: 400 invalid, 401 no or bad token, 403 foreign site or lesser role, 404, 409 running already, 413, 429 or 503.
      content: { application/json: { schema: { type: object, required: [message], properties: { message: { type: [string, "null"] } } } } }
    answer:
      description: The answer.
      content:
        application/json: { schema: { $ref: "#/components/schemas/Answer" } }
        text/event-stream: { schema: { type: string } }
    object:
      description: What the summary says.
      content: { application/json: { schema: { type: object } } }
    text:
      description: Plain text.
    records:
      description: Records, newest first.
      content:
        application/json:
          schema: { type: object, required: [records], properties: { records: { type: array, items: { $ref: "#/components/schemas/Record" } } } }
  requestBodies:
    sql:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [sql]
            properties:
              sql: { type: string, examples: [SELECT count(*) FROM orders] }
              question: { type: string, description: What the query is meant to answer. }
              evidence: { type: string }
              source: { type: string }
              id: { description: Repeated in the answer. }
              confirm: { type: boolean }
              explain: { type: boolean, description: Give the answer its `explanation`. }
              language: { type: string, enum: [en, zh] }
              no_run: { type: boolean, description: "For check: stop after prepare." }
    continuing:
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              choice: { type: string, description: "For clarify: a choice's id or label, or any answer to the model's own question." }
              sql: { type: string, description: "For edit: the new query." }
              confirm: { type: boolean }
  schemas:
    Text: { type: [string, "null"] }
    # Answer, and the schemas of its parts, are derived from the Rust types.
    ShownAttempt: { type: [integer, "null"], minimum: 0, maximum: 1000000, description: "The `final_attempt` of the answer that was shown. If the record has moved on, the reply is 409." }
    Filters:
      type: object
      description: By `table.column`. A date column takes `from` and `to`, both included; any other, one of its options.
      additionalProperties:
        type: object
        additionalProperties: false
        properties: { from: { type: string, format: date }, to: { type: string, format: date }, value: { type: string } }
    Display: { type: string, enum: [table, number, bar, line, pie] }
    Dashboard:
      type: object
      additionalProperties: false
      required: [title]
      properties:
        title: { type: string }
        source: { type: string }
        revision: { type: integer, minimum: 0, maximum: 1000000000, description: "As it was read. Tiles that were pinned since are kept. Without it, the tiles are replaced as given." }
        refresh_minutes: { type: [integer, "null"], minimum: 1, maximum: 525600 }
        filters: { type: array, maxItems: 10, items: { type: string, examples: [orders.ordered_at] } }
        tiles:
          type: array
          maxItems: 100
          items:
            type: object
            additionalProperties: false
            properties:
              id: { type: string }
              title: { type: string }
              sql: { type: string }
              display: { $ref: "#/components/schemas/Display" }
              width: { type: integer, minimum: 1, maximum: 4 }
              height: { type: integer, minimum: 1, maximum: 4 }
              question: { type: string }
              period: { type: string, description: The phrase that the query's dates stood for on the day `as_of`. }
              pinned_in: { type: integer, minimum: 0, maximum: 1000000000 }
              as_of: { type: string, format: date }
              request: { $ref: "#/components/schemas/MetricRequest" }
              sql_digest: { type: string, description: "Of the `sql` that `request` gave. A tile whose `sql` no longer fits it loses its request." }
    Record:
      type: object
      required: [id, created_at, source, status]
      properties:
        id: { type: string }
        created_at: { type: string, format: date-time }
        source: { type: string }
        question: { $ref: "#/components/schemas/Text" }
        status: { type: string, description: "An answer's status, running, or interrupted." }
        answer: { $ref: "#/components/schemas/Answer" }
        is_rerun: { type: boolean, description: The rows were read again for this request. }
paths:
  /healthz:
    get:
      summary: The process is alive
      responses: &text { "200": { $ref: "#/components/responses/text" }, default: { $ref: "#/components/responses/problem" } }
  /readyz:
    get: { summary: The history and every database can be reached, responses: *text }
  /metrics:
    get: { summary: "For Prometheus, with the admin role", responses: *text }
  /api/v1/openapi.json:
    get:
      summary: This description
      responses: &object { "200": { $ref: "#/components/responses/object" }, default: { $ref: "#/components/responses/problem" } }
  /api/v1/me:
    get: { summary: "The caller's name, role and sources", responses: *object }
  /api/v1/ask:
    post:
      summary: Write SQL for a question, check it, repair it and run it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question]
              properties:
                question: { type: string, examples: [What was our revenue last month?] }
                source: { type: string }
                evidence: { type: string }
                choice: { type: string }
                after: { type: string, description: The record that this question may follow up. }
                confirm: { type: boolean, description: Stop before running and await approval. }
                effort: { type: string, enum: [normal, high] }
                explain: { type: boolean, description: Give the answer its `explanation`. }
                language: { type: string, enum: [en, zh] }
                id: { description: Repeated in the answer. }
      responses: &answer { "200": { $ref: "#/components/responses/answer" }, default: { $ref: "#/components/responses/problem" } }
  /api/v1/query:
    post:
      summary: Compute metrics from their definitions
      description: The body is a metric request, which may also have `id`, `source`, `confirm` and `explain`. No model is called.
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Query" } } } }
      responses: *answer
  /api/v1/fix:
    post: { summary: "Check, repair and run given SQL", requestBody: { $ref: "#/components/requestBodies/sql" }, responses: *answer }
  /api/v1/check:
    post: { summary: Findings only, requestBody: { $ref: "#/components/requestBodies/sql" }, responses: *answer }
  /api/v1/history:
    get:
      summary: The caller's records
      parameters:
        - $ref: "#/components/parameters/source"
        - $ref: "#/components/parameters/q"
        - { name: before, in: query, schema: { type: string }, description: The last record of the page before. }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 200 } }
      responses: &records { "200": { $ref: "#/components/responses/records" }, default: { $ref: "#/components/responses/problem" } }
  /api/v1/reviews:
    get: { summary: The records that await a reviewer, responses: *records }
  /api/v1/records/{id}:
    parameters: &id [{ $ref: "#/components/parameters/id" }]
    get:
      summary: A record with its answer
      responses:
        "200": { description: The record., content: { application/json: { schema: { $ref: "#/components/schemas/Record" } } } }
        default: { $ref: "#/components/responses/problem" }
  /api/v1/records/{id}/approve:
    parameters: *id
    post: { summary: Run the query that awaits approval, responses: *answer }
  /api/v1/records/{id}/clarify:
    parameters: *id
    post: { summary: Choose a reading, requestBody: { $ref: "#/components/requestBodies/continuing" }, responses: *answer }
  /api/v1/records/{id}/repair:
    parameters: *id
    post: { summary: Repair a failed or doubted answer again, requestBody: { $ref: "#/components/requestBodies/continuing" }, responses: *answer }
  /api/v1/records/{id}/edit:
    parameters: *id
    post: { summary: Go on with the caller's own SQL, requestBody: { $ref: "#/components/requestBodies/continuing" }, responses: *answer }
  /api/v1/records/{id}/cancel:
    parameters: *id
    post: { summary: Stop a running record, responses: *object }
  /api/v1/records/{id}/feedback:
    parameters: *id
    post:
      summary: Mark an answer right or wrong; a right or corrected one becomes an example
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, additionalProperties: false, required: [right], properties: { right: { type: boolean }, sql: { type: string }, attempt: { $ref: "#/components/schemas/ShownAttempt" } } }
      responses: *object
  /api/v1/records/{id}/handover:
    parameters: *id
    post: { summary: "Let reviewers with the same attributes see and correct it. `has_reviewer` says whether there is one", responses: *object }
  /api/v1/records/{id}/interpretation:
    parameters: *id
    post: { summary: "The model's reading of the rows, as `text`, and the `attempt` that it is about", responses: *object }
  /api/v1/records/{id}/explanation:
    parameters: *id
    get: { summary: "What was counted, as a `summary` and `steps` with their `rows`, and the `attempt` that it is about", responses: *object }
  /api/v1/records/{id}/behind:
    parameters: *id
    get:
      summary: The rows that one row of the answer adds up, as `parts`, each with its `name` and `answer`
      parameters:
        - { name: row, in: query, required: true, schema: { type: integer, minimum: 0, maximum: 1000000 } }
        - &shown { name: shown, in: query, description: "The `digest` of the answer that was shown. Other rows are refused with 409.", schema: { type: string } }
      responses: *object
  /api/v1/records/{id}/suggestions:
    parameters: *id
    get:
      summary: Follow-up `questions`, and the `attempt` that they are about
      parameters: [{ name: language, in: query, schema: { type: string, enum: [en, zh] } }]
      responses: *object
  /api/v1/records/{id}/export:
    parameters: *id
    get:
      summary: The rows as a file
      parameters:
        - &format { name: format, in: query, schema: { type: string, enum: [csv, xlsx] } }
        - *shown
      responses: &file { "200": { description: The file. }, default: { $ref: "#/components/responses/problem" } }
    post:
      summary: The same file, with its rows in the given `order` of their indexes
      parameters: [*format, *shown]
      requestBody: { content: { application/json: { schema: { type: object, additionalProperties: false, properties: { order: { type: array, items: { type: integer, minimum: 0 } } } } } } }
      responses: *file
  /api/v1/schema:
    get:
      summary: Up to 200 `tables`, and the `metrics`
      parameters: [{ $ref: "#/components/parameters/source" }, { $ref: "#/components/parameters/q" }]
      responses: *object
  /api/v1/examples:
    get: { summary: The verified `examples`, parameters: [{ $ref: "#/components/parameters/source" }], responses: *object }
    post:
      summary: Add an example, as a reviewer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question, sql]
              properties: { question: { type: string }, sql: { type: string }, source: { type: string } }
      responses: *object
  /api/v1/examples/{id}:
    parameters: *id
    delete: { summary: "Remove an example, as a reviewer", parameters: [{ $ref: "#/components/parameters/source" }], responses: *object }
  /api/v1/uploads/{name}:
    parameters: [{ name: name, in: path, required: true, schema: { type: string, examples: [sales.csv] } }]
    put:
      summary: Make a data file a source of your own. Gives its `source`, and its `tables` with notes on how each was read
      parameters:
        - { name: date_order, in: query, schema: { enum: [dmy, mdy] } }
        - { name: decimal, in: query, schema: { enum: [point, comma] } }
        - { name: encoding, in: query, schema: { type: string } }
        - { name: header_row, in: query, schema: { type: integer, minimum: 0 } }
        - { name: total_rows, in: query, schema: { enum: [keep, drop] } }
      requestBody: { required: true, content: { application/octet-stream: { schema: { type: string, format: binary } } } }
      responses: *object
    delete: { summary: Remove an uploaded file, responses: *object }
  /api/v1/stats:
    get:
      summary: The figures of `sqlmend stats`
      parameters: [{ $ref: "#/components/parameters/source" }, { name: days, in: query, schema: { type: integer, minimum: 1, maximum: 3650 } }]
      responses: *object
  /api/v1/analyze:
    post:
      summary: Plan, run and report on a question that takes several steps
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question]
              properties:
                question: { type: string, examples: [Why did revenue change last month?] }
                source: { type: string }
                plan: { type: string, description: "Numbered lines, each perhaps ending in (needs 1, 2)." }
                choice: { type: string, description: One of the `choices` of an analysis that needed clarification. }
                confirm: { type: boolean, description: Stop once there is a plan. }
      responses: &analysis
        "200":
          description: The analysis. A stream also has the event step.
          content:
            text/event-stream: { schema: { type: string } }
            application/json:
              schema:
                type: object
                required: [id, status, plan, steps, claims, report]
                properties:
                  status: { $ref: "#/components/schemas/Status" }
                  steps: { type: array, description: "Answers, each with its question, needs and state.", items: { $ref: "#/components/schemas/Answer" } }
                  report: { type: string, description: Markdown. }
        default: { $ref: "#/components/responses/problem" }
  /api/v1/analyses:
    get: { summary: The caller's latest `analyses`, parameters: [{ $ref: "#/components/parameters/source" }], responses: *object }
  /api/v1/analyses/{id}:
    parameters: *id
    get: { summary: "An analysis, without what a changed step has voided", responses: *analysis }
  /api/v1/analyses/{id}/run:
    parameters: *id
    post:
      summary: Approve its plan or give another, and run the steps that are void or have not run
      requestBody: { content: { application/json: { schema: { type: object, additionalProperties: false, properties: { plan: { type: string } } } } } }
      responses: *analysis
  /api/v1/analyses/{id}/cancel:
    parameters: *id
    post: { summary: Stop a running analysis, responses: *object }
  /api/v1/analyses/{id}/export:
    parameters: *id
    get: { summary: The report as a file, parameters: [{ name: format, in: query, schema: { type: string, enum: [markdown, html] } }], responses: *file }
  /api/v1/dashboards:
    get: { summary: The caller's `dashboards`, responses: *object }
    post:
      summary: Make a dashboard, and give its `id`
      requestBody: &dashboard { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/Dashboard" } } } }
      responses: *object
  /api/v1/dashboards/import:
    post:
      summary: Make a dashboard from the text of an exported file
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, additionalProperties: false, required: [file], properties: { file: { type: string } } } } }
      responses: *object
  /api/v1/dashboards/{id}:
    parameters: *id
    get: { summary: A dashboard's definition, responses: *object }
    put: { summary: Replace it, requestBody: *dashboard, responses: *object }
    delete: { summary: Delete it and its links, responses: *object }
  /api/v1/dashboards/{id}/export:
    parameters: *id
    get: { summary: Its definition as YAML, responses: *file }
  /api/v1/dashboards/{id}/view:
    parameters: *id
    post:
      summary: Its `filters`, and its `tiles` with their rows, warnings and times
      requestBody:
        content:
          application/json:
            schema: { type: object, additionalProperties: false, properties: { filters: { $ref: "#/components/schemas/Filters" }, refresh: { type: boolean } } }
      responses: *object
  /api/v1/dashboards/{id}/tiles:
    parameters: *id
    post:
      summary: Pin a record's answer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [record]
              properties: { id: { type: string, description: "The tile's, in letters and digits. A second pin with it changes nothing." }, record: { type: string }, title: { type: string }, display: { $ref: "#/components/schemas/Display" }, attempt: { $ref: "#/components/schemas/ShownAttempt" } }
      responses: *object
  /api/v1/dashboards/{id}/tiles/{part}/repair:
    parameters: &part [{ $ref: "#/components/parameters/id" }, { name: part, in: path, required: true, schema: { type: string } }]
    post: { summary: "Propose a mended `tile`, with its `answer`; nothing changes until the dashboard is saved with it", responses: *object }
  /api/v1/dashboards/{id}/shares:
    parameters: *id
    get: { summary: Its links as `shares`, responses: *object }
    post:
      summary: Make a link, whose `secret` is given only now
      requestBody:
        content:
          application/json:
            schema: { type: object, additionalProperties: false, properties: { expires_in_seconds: { type: [integer, "null"], minimum: 0, maximum: 4294967295 } } }
      responses: *object
  /api/v1/dashboards/{id}/shares/{part}:
    parameters: *part
    delete: { summary: Revoke a link, responses: *object }
  /api/v1/shared:
    post:
      summary: View a dashboard by its link's secret, with no login
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [secret]
              properties: { secret: { type: string }, language: { type: string, enum: [en, zh] }, filters: { $ref: "#/components/schemas/Filters" } }
      responses: *object
