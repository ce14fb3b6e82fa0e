from dengine_action.cli.main import main

main()
