openapi: 3.0.3
info: {title: Café Shop, version: 1.10}
servers:
  - url: https://{region}.shop.example.com/{version}/
    variables:
      region: {default: eu}
      version: {default: v2}
security: [{key: []}]
paths:
  /me:
    get: {operationId: whoAmI, summary: The key's owner, tags: [Account]}
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      tags: [Orders]
      parameters:
        - {name: X-Shop-Key, in: header, required: true, schema: {type: string}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: gift, in: query, schema: {type: string, enum: [on, off, no, 2026-03-10, 1.10, 7, 012]}}
        - {name: limit, in: query, schema: {type: integer, default: 20, minimum: 0, exclusiveMinimum: true}}
        - {name: tag, in: query, schema: &words {type: array, items: {type: string}}}
        - {name: fields, in: query, explode: false, schema: *words}
        - {name: ids, in: query, style: pipeDelimited, schema: {<<: *words, items: {type: integer}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
        - {name: "page[size]", in: query, schema: {type: integer, nullable: true}}
        - {name: near, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: theme, in: cookie, schema: {type: string}}
      responses:
        200: {description: Orders, content: {application/json: {}}}
    post:
      operationId: createOrder
      summary: Create an order
      tags: [Orders]
      requestBody: {$ref: "#/components/requestBodies/Order"}
  /orders/purge:
    get: {operationId: purgeOrders, summary: Delete old orders, tags: [Orders]}
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get: {operationId: getOrder, summary: Read an order, tags: [Orders]}
    put:
      operationId: replaceOrder
      summary: Replace an order
      tags: [Orders]
      parameters:
        - {name: id, in: query, schema: {type: integer}}
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Order"
                - properties: {id: {description: The order's number}}
    delete: {operationId: deleteOrder, summary: Delete an order, tags: [Orders]}
    post: {operationId: priceOrder, summary: Work out a price, tags: [Orders]}
  /orders/{id}/receipts:
    post:
      operationId: attachReceipts
      summary: Attach receipts
      tags: [Files]
      requestBody:
        content:
          multipart/form-data:
            schema:
              properties:
                files: {type: array, items: {type: string, format: binary}}
                note: {type: string}
  /notes:
    post:
      tags: [Files]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [text]
              properties: {text: {type: string}, to: *words, meta: {type: object}}
            encoding: {meta: {style: deepObject}}
    patch:
      operationId: patchNotes
      tags: [Files]
      requestBody:
        required: true
        content:
          application/json-patch+json: {schema: {type: array, items: {type: object}}}
  /legacy:
    post:
      operationId: legacy
      requestBody:
        content:
          application/json: {schema: {$ref: "https://schemas.example.com/legacy.json"}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Shop-Key}
  requestBodies:
    Order:
      content:
        application/json: {schema: {$ref: "#/components/schemas/Order"}}
  schemas:
    Stored:
      type: object
      required: [created]
      additionalProperties: false
      properties:
        created: {type: string, readOnly: true}
    Order:
      allOf:
        - $ref: "#/components/schemas/Stored"
        - required: [lines]
          properties:
            id: {type: integer}
            state: {type: string, enum: [open, paid], default: open, nullable: true}
            lines: {type: array, items: {$ref: "#/components/schemas/Line"}}
    Line:
      type: object
      required: [sku]
      properties:
        sku: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Line"}}
