import type { Dialect } from '../index.js'

export interface AdapterOptions {
  /** The form of the schemas. Choose `gemini` for Gemini, and `openai-strict` for OpenAI's strict mode. */
  dialect?: Dialect
}

type Input = Record<string, unknown>

/** A Standard Schema, with JSON Schema. */
export interface OpenSchema {
  '~standard': {
    version: 1
    vendor: string
    validate(value: unknown): { value: Input }
    jsonSchema: { input(): Input; output(): Input }
    types?: { input: Input; output: Input }
  }
}
