// The two skills, called as Zibby's WorkflowAgent calls them. In a workflow, register them instead:
//
//   import '@zibby/skills'
//   registerSkill(coreToolsSkill, { override: true })
//   registerSkill(createSkill({ write: true }))

import { coreToolsSkill, createSkill } from 'toolcrib'

const context = { options: { workspace: process.cwd() } }
console.log(await coreToolsSkill.handleToolCall('list_directory', {}, context))

const skill = createSkill()
console.log(await skill.handleToolCall('grep', { pattern: process.argv[2] ?? 'TODO', limit: 5 }, context))
await skill.close()
