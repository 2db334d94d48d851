openapi: 3.0.3
info:
  title: Fern catalogue
  version: 1.0.0
  description: Look up **ferns** by genus, and add your own.
paths:
  /ferns.json:
    get:
      summary: List ferns
      parameters:
        - { name: genus, in: query, description: Only this genus, schema: { type: string } }
        - { name: order, in: query, schema: { type: string, enum: [name, height], default: height } }
      responses:
        "200":
          description: The ferns that match
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Fern" } }
    post:
      summary: Add a fern
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Fern" }
      responses:
        "201": { description: Added }
components:
  schemas:
    Fern:
      type: object
      required: [name]
      properties:
        name: { type: string }
        height: { type: integer, description: In centimetres }
