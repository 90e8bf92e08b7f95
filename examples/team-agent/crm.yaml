openapi: 3.0.3
info: { title: CRM, version: "1" }
servers:
  - url: https://crm.corp.example/api
paths:
  /customers:
    get:
      operationId: searchCustomers
      summary: Find customers by name or address.
      parameters:
        - { name: q, in: query, required: true, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, maximum: 100 } }
  /customers/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: getCustomer
      summary: One customer, with contracts and invoices.
    patch:
      operationId: updateCustomer
      summary: Change a customer's plan or note.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Change" }
    delete:
      operationId: deleteCustomer
      summary: Delete a customer for good.
components:
  schemas:
    Change:
      type: object
      additionalProperties: false
      properties:
        plan: { type: string, enum: [free, team] }
        note: { type: string, nullable: true }
