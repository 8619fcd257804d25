import typescript from "typescript-eslint"

export default typescript.config({
  files: ["**/*.ts"],
  extends: typescript.configs.recommendedTypeChecked,
  languageOptions: { parserOptions: { projectService: true } },
})
