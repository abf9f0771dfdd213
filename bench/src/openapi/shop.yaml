# A small document, with which CI shows that the benchmark runs.
openapi: 3.0.3
info: { title: Shop, version: "1" }
security: [{ staff: [] }]
paths:
  /orders/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      security: [{ key: [] }]
      parameters:
        - { name: fields, in: query, explode: false, schema: { type: array } }
        - { name: X-Locale, in: header, schema: { type: string } }
    put:
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Order" } } }
    delete: {}
  /orders/purge:
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { reason: { type: string } } }
  /photos:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { photo: { type: string, format: binary } } }
components:
  securitySchemes:
    staff: { type: http, scheme: bearer }
    key: { type: apiKey, in: query, name: key }
  schemas:
    Order:
      required: [item]
      properties:
        item: { type: string }
        replaces: { $ref: "#/components/schemas/Order" }
