/// <reference lib="esnext.disposable" />

// Calls and errors

export type ErrorCode =
  | 'UNKNOWN_TOOL'
  | 'MISSING_ARGUMENT'
  | 'INVALID_ARGUMENT'
  /** A switched-off tool, a denied path, a read-only file or a closed instance. */
  | 'NOT_ALLOWED'
  | 'OUTSIDE_ROOT'
  | 'NOT_FOUND'
  | 'ALREADY_EXISTS'
  /** A folder, FIFO or device where a file was wanted. */
  | 'NOT_A_FILE'
  | 'NOT_A_DIRECTORY'
  | 'NOT_EMPTY'
  | 'BINARY_FILE'
  | 'TOO_LARGE'
  | 'NOT_READ'
  | 'STALE_READ'
  | 'PARTIAL_READ'
  | 'NO_MATCH'
  | 'AMBIGUOUS_MATCH'
  | 'UNSUPPORTED'
  | 'ABORTED'
  | 'IO'

/** What constructors throw and typed methods reject with. */
export class ToolError extends Error {
  constructor(code: ErrorCode, message: string)
  code: ErrorCode
}

/** An `AbortSignal`, or any object with `aborted`, which is polled every 500 ms. */
export interface SignalLike {
  readonly aborted: boolean
  addEventListener?(type: 'abort', listener: () => void): void
  removeEventListener?(type: 'abort', listener: () => void): void
}

export interface CallOptions {
  signal?: SignalLike
}

// Results of file operations. Paths are relative to the root, with `/`.

export interface ReadResult {
  path: string
  /** Decoded, without a BOM, and with the file's own line endings. */
  content: string
  /** How many lines the whole file has. */
  lines: number
  truncated?: true
  /** With `truncated`: the `offset` at which the rest starts. */
  nextOffset?: number
  /** When the cut fell inside a line: the `column` at which the rest starts. */
  nextColumn?: number
}

export interface WriteResult {
  path: string
  bytes: number
  created: boolean
}

export interface EditResult {
  path: string
  replacements: number
}

export interface Partiality {
  /** Set only when something was left out. */
  truncated?: true
  /** Why some folders or files could not be looked at. */
  problems?: string[]
}

export interface ListResult extends Partiality {
  path: string
  entries: { path: string; name: string; type: 'file' | 'dir' | 'symlink'; size?: number }[]
}

export interface GlobResult extends Partiality {
  pattern: string
  matches: string[]
}

export interface Match {
  path: string
  line: number
  text: string
}

export interface SearchResult extends Partiality {
  pattern: string
  matches: Match[]
}

export interface GrepResult extends Partiality {
  pattern: string
  /** With `output: 'content'`. `before` and `after` come with `context`. */
  matches?: (Match & { before?: string[]; after?: string[] })[]
  /** With `output: 'files'` or `'count'`. */
  files?: { path: string; count: number }[]
  nextOffset?: number
}

// Workspace

export interface WorkspaceOptions {
  /** Allow the methods that change files. Default `false`. */
  write?: boolean
  /** Gitignore-style patterns for what no method may touch. */
  deny?: string[]
  /** Accepted, and without effect: every search reads the files. */
  index?: boolean
}

/** Files and search under one folder, for programs. Paths are relative, without `..`. Methods reject with `ToolError`. */
export class Workspace {
  constructor(root?: string, options?: WorkspaceOptions)
  /** At most `maxBytes`, and never more than 1 MB. `offset` (a line) and `column` count from 1. */
  read(
    args: { path: string; offset?: number; limit?: number; column?: number; maxBytes?: number },
    options?: CallOptions,
  ): Promise<ReadResult>
  /** Makes missing folders. An existing file keeps its encoding, BOM, mode and owner. */
  write(args: { path: string; content: string }, options?: CallOptions): Promise<WriteResult>
  /** `old` must occur exactly once, unless `all` is set. */
  edit(args: { path: string; old: string; new: string; all?: boolean }, options?: CallOptions): Promise<EditResult>
  /** At most 1000 entries, to `depth` levels (default 1). */
  list(args?: { path?: string; depth?: number }, options?: CallOptions): Promise<ListResult>
  /** At most 1000 files. */
  glob(args: { pattern: string }, options?: CallOptions): Promise<GlobResult>
  /** At most 200 lines. The pattern is plain text unless `regex` is set. */
  search(
    args: { pattern: string; path?: string; regex?: boolean; ignoreCase?: boolean; glob?: string },
    options?: CallOptions,
  ): Promise<SearchResult>
  delete(
    args: { path: string; recursive?: boolean },
    options?: CallOptions,
  ): Promise<{ path: string; deleted: boolean }>
  mkdir(args: { path: string }, options?: CallOptions): Promise<{ path: string; created: boolean }>
  /** Never overwrites. */
  move(args: { from: string; to: string }, options?: CallOptions): Promise<{ from: string; to: string }>
  /** `mode` is `"755"`, `755` or symbolic, as `"+x"`. The result gives it in octal. */
  setPermissions(
    args: { path: string; mode: string | number },
    options?: CallOptions,
  ): Promise<{ path: string; mode: string }>
  /** Waits for calls under way, and refuses later ones. */
  close(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

// Toolkit

/** Sizes are in bytes; KB and MB below are 1024 and 1024². */
export interface Limits {
  /** Text in one `read_file`. Default 300 KB. */
  readBytes?: number
  /** An image that `read_file` returns. Default 5 MB. */
  imageBytes?: number
  /** Default 1000. */
  listEntries?: number
  /** Default 500. */
  globMatches?: number
  /** Default 200. */
  grepMatches?: number
  /** One line in a `grep` result. Default 500. */
  grepLineChars?: number
  /** Default 50. */
  grepContextLines?: number
  /** A file that is edited or written. Default 64 MB. */
  editBytes?: number
  /** One diff. Default 256 KB. */
  diffBytes?: number
  /** The diff of a new file. Default 50 KB. */
  newFileDiffBytes?: number
  /** The old content that all checkpoints keep. Default 512 MB. */
  checkpointBytes?: number
  /** The paths that all checkpoints keep track of. Default 100,000. */
  checkpointPaths?: number
  /** The longest `wait`. Default 300. */
  waitSeconds?: number
}

export interface ToolkitOptions {
  /** The folder that file tools stay inside. It must exist. Default `'.'`. */
  root?: string
  /** Offer the tools that change files. Default `false`. */
  write?: boolean
  /** Gitignore-style patterns for what no file tool may touch. */
  deny?: string[]
  /**
   * What must be read before a file is changed. `strict` (the default) wants a fresh read before every edit; `changed`
   * wants one only when something else changed the file.
   */
  readGuard?: 'strict' | 'changed' | 'off'
  /** Offer `edit_file` (the default) or `apply_patch`. */
  editStyle?: 'replace' | 'patch'
  /** Accepted, and without effect: every search reads the files. */
  index?: boolean
  limits?: Limits
}

export type Effect = 'read' | 'write' | 'meta'

export type Dialect = 'json-schema' | 'openai-strict' | 'gemini'

export type InputSchema = {
  type: 'object'
  properties: Record<string, Record<string, unknown>>
  required?: string[]
  additionalProperties?: false
}

export interface ToolDefinition {
  name: string
  description: string
  input_schema: InputSchema
  category: string
  effect: Effect
}

/** The `data` of each tool's result. */
export interface ToolData {
  read_file: ReadResult
  list_directory: ListResult
  list_files: ListResult
  write_file: WriteResult & { diff: string }
  edit_file: EditResult & { diff: string }
  apply_patch: { files: { path: string; kind: Change['kind']; from?: string }[]; diff: string }
  make_directory: { path: string; created: boolean }
  delete_path: { path: string; deleted: boolean }
  move_path: { from: string; to: string }
  set_permissions: { path: string; mode: string }
  glob: GlobResult
  grep: GrepResult
  wait: { waited: number; reason: string }
}

/** `text` is what the model reads. */
export type ToolResult<Data = unknown> = { id: string; name: string; text: string } & (
  | { ok: true; data: Data; images?: { mediaType: string; data: string }[] }
  | { ok: false; error: { code: ErrorCode; message: string } }
)

export interface ToolCallOptions extends CallOptions {
  /** The model's id for the call, which the result repeats. */
  id?: string
}

export interface Change {
  path: string
  kind: 'added' | 'modified' | 'deleted'
  diff: string
}

/** Tools for one model in one conversation. */
export class Toolkit {
  constructor(options?: ToolkitOptions)
  /** The tools that are switched on. */
  tools(options?: { dialect?: Dialect }): ToolDefinition[]
  /** Runs a model's call. `args` may be JSON text. Never rejects. */
  call<Name extends string>(
    name: Name,
    args?: object | string,
    options?: ToolCallOptions,
  ): Promise<ToolResult<Name extends keyof ToolData ? ToolData[Name] : unknown>>
  /** Aborts calls under way and drops the checkpoints. */
  close(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>

  /** Switches tools on or off, keeping all state. */
  setAccess(access: { write?: boolean }): void
  /** Tells the read guard that the host showed this whole file to the model. */
  markRead(path: string, options?: CallOptions): Promise<void>
  /** Tells the read guard that the model's context was compacted. */
  forgetReads(): void

  /** From now on, file tools keep what they overwrite or delete. Gives the checkpoint's id. */
  checkpoint(options?: CallOptions): Promise<string>
  /** The files that file tools have touched and that differ from the checkpoint, in path order. */
  changes(checkpoint: string, options?: CallOptions): Promise<Change[]>
  /** A file's text at the checkpoint, or `null` if it did not exist. */
  original(checkpoint: string, path: string, options?: CallOptions): Promise<string | null>
  /**
   * Puts back all files, or those at or under `paths`, and gives the ones that it changed. Without `force` it rejects
   * with `STALE_READ`, changing nothing, if someone else has changed one of them.
   */
  restore(checkpoint: string, options?: { paths?: string[]; force?: boolean } & CallOptions): Promise<string[]>
  /** Frees what the checkpoint keeps. */
  dropCheckpoint(checkpoint: string, options?: CallOptions): Promise<void>
}

// Skills for Zibby's WorkflowAgent

export interface SkillContext {
  nodeName?: string
  options?: {
    /** The folder that paths are relative to. Default: the current one. */
    workspace?: string
    signal?: SignalLike
    sessionPath?: string
    nodeName?: string
  }
}

export interface Skill {
  id: string
  description: string
  envKeys: string[]
  tools: Pick<ToolDefinition, 'name' | 'description' | 'input_schema'>[]
  /** Never rejects. A failure is JSON text with `error`. */
  handleToolCall(name: string, args?: object | null, context?: SkillContext | null): Promise<string>
  resolve(): null
}

export interface ToolkitSkill extends Skill {
  /** Closes every toolkit that the skill has made. */
  close(): Promise<void>
}

export interface SkillOptions extends Omit<ToolkitOptions, 'root'> {
  /** Default `'toolcrib'`. */
  id?: string
}

/** The drop-in for `SKILLS.CORE_TOOLS`. Like the original, it is not confined to the workspace. */
export const coreToolsSkill: Skill

/** `coreToolsSkill.handleToolCall`. */
export function handleToolCall(name: string, args?: object | null, context?: SkillContext | null): Promise<string>

/** With `confine`, the drop-in's file tools stay inside the workspace. */
export function createCoreToolsSkill(options?: { confine?: boolean }): Skill

/** A `Toolkit`'s tools as a skill, with one toolkit for each workspace, session and node. */
export function createSkill(options?: SkillOptions): ToolkitSkill
